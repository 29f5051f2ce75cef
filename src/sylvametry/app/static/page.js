// Shows the server's messages and progress. Every text is set as text, never as markup.
$(function () {
  const byId = (id) => document.getElementById(id);

  Shiny.addCustomMessageHandler("sylvametry", function (state) {
    if ("field" in state) {
      document.querySelectorAll(".field .message").forEach((box) => (box.textContent = ""));
      const box = byId(state.field + "_message");
      if (box) {
        box.textContent = state.message;
        if (box.closest("details")) box.closest("details").open = true;
        box.scrollIntoView({ block: "nearest" });
      }
    }
    if ("files" in state) {
      document.querySelectorAll("input[type=file]").forEach(function (input) {
        input.closest(".input-group").querySelector("input[type=text]").value = state.files[input.id] || "";
      });
    }
    if ("running" in state) {
      document.body.classList.toggle("running", state.running);
      byId("run").disabled = state.running;
      byId("status").textContent = state.status;
      if (state.share == null) byId("bar").removeAttribute("value");
      else byId("bar").value = state.share;
    }
  });

  // A unit corrected in the table goes into the Units setting, which is what the job reads.
  $(document).on("change", "select.unit", function () {
    const units = byId(document.querySelector("input[name=task]:checked").value + "_units");
    const column = this.dataset.column;
    const others = units.value.split(",").filter((pair) => pair && !pair.startsWith(column + "="));
    $(units).val([...others, column + "=" + this.value].join(",")).trigger("change").trigger("blur");
  });
});
