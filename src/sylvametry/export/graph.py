"""A program as an ONNX graph, with one input and one output tensor for each column."""

from pathlib import Path
from typing import Any

import numpy as np

from ..text import missing_extra
from .equation import description
from .program import Argument, Program, Term, hinges

NODES = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "tanh": "Tanh",
    "sin": "Sin",
    "minimum": "Min",
    "maximum": "Max",
    "sign": "Sign",
}


def write_onnx(program: Program, path: Path) -> None:
    try:
        from onnx import TensorProto, helper, numpy_helper
    except ImportError as error:
        raise missing_extra("onnx") from error
    nodes: list[Any] = []
    tensors: dict[str, str] = {}

    def node(op: str, inputs: list[str], name: str = "", **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [name or f"\tstep {len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def tensor(term: Any) -> str:
        if not isinstance(term, Term):
            return node("Constant", [], value=numpy_helper.from_array(np.array(term, float)))
        if term.op == "name":
            return tensors[term.parts[0]]
        if term.op == "interp":
            return tensor(hinges(term))
        if term.op == "logsig":
            return tensor(0.5 + 0.5 * np.tanh(0.5 * term.parts[0]))
        if term.op == "pick":
            return node("Gather", [tensor(term.parts[1]), tensor(term.parts[0])])
        return node(NODES[term.op], [tensor(part) for part in term.parts])

    inputs = []
    for each in program.arguments:
        kind = TensorProto.STRING if each.classes else TensorProto.DOUBLE
        inputs.append(helper.make_tensor_value_info(each.column, kind, ["rows"]))
        if each.classes:
            tensors[each.name] = node("LabelEncoder", [each.column], domain="ai.onnx.ml", **_encoding(each))
        else:
            tensors[each.name] = each.column
    for name, term in program.steps.items():
        tensors[name] = tensor(term)
    outputs = [
        helper.make_tensor_value_info(node("Identity", [tensors[name]], column), TensorProto.DOUBLE, ["rows"])
        for column, name in program.outputs.items()
    ]
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph(nodes, "sylvametry", inputs, outputs)
    model = helper.make_model(
        graph,
        ir_version=8,
        opset_imports=versions,
        producer_name="sylvametry",
        doc_string="\n".join(description(program)),
    )
    path.write_bytes(model.SerializeToString())


def _encoding(argument: Argument) -> dict[str, Any]:
    """A LabelEncoder's attributes. It matches exactly, so it is given each spelling in the usual letter cases."""
    codes = {form: place for text, place in argument.codes.items() for form in (text, text.upper(), text.capitalize())}
    codes |= argument.codes
    return {"keys_strings": list(codes), "values_int64s": list(codes.values()), "default_int64": len(argument.classes)}
