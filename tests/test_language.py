import ast
import re
import string
from pathlib import Path

import sylvametry
from sylvametry.text import catalogue, say, translate


def templates():
    """The first argument of every `say`, or each text that a `message` passed to it is given."""
    found = set()
    for path in Path(sylvametry.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "say":
                assert isinstance(node.args[0], ast.Constant) or node.args[0].id == "message", path
                found.add(getattr(node.args[0], "value", None))
            elif isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "message":
                found.add(getattr(node.value, "value", None))
    return found - {None}


def test_every_message_has_a_translation_with_the_same_fields():
    def fields(text):
        return {(name, style, conversion) for _, name, style, conversion in string.Formatter().parse(text) if name}

    chinese = catalogue("zh")
    assert set(chinese) == templates()
    assert [english for english, other in chinese.items() if fields(english) != fields(other)] == []


def test_the_users_own_words_are_not_translated():
    assert translate(say("{name} is blank", name="Height"), "zh") == "Height 为空"


def test_reports_in_chinese_hold_no_english_sentence(heights, sites, yields, volumes):
    for result in (heights, sites, yields, volumes[0]):
        text = re.sub(r"<style.*?</style>|<[^>]+>", "\n", result.report("zh"), flags=re.DOTALL)
        assert "留出" in text
        assert re.findall(r"[A-Za-z]+ [a-z]+ [a-z]+", text) == []
