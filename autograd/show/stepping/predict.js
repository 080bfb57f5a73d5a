// Predict mode. The marker has listed its verdicts as ranges: the first that holds an answer decides.
function readNumber(typed) {
  const parts = typed.replaceAll("−", "-").split("/").map((part) => part.trim());
  if (parts.length > 2 || !parts.every((part) => new RegExp(`^${walk.typed}$`).test(part))) return NaN;
  const [top, bottom = 1] = parts.map((part) => Number(part.replace(",", ".")));
  return bottom ? top / bottom : NaN;
}

function settle(input, look, reply) {
  Object.assign(input.closest(".ask").querySelector("output"), { className: look, textContent: reply });
  input.readOnly = look !== "wrong";
}

// Marks the fields that are filled in, and returns the first that is still open.
function markAnswers(section, asks) {
  const inputs = [...section.querySelectorAll("form input")];
  inputs.forEach((input, i) => {
    if (input.readOnly || !input.value.trim()) return;
    const answer = readNumber(input.value);
    const verdict = asks[i].ranges.find(([middle, radius]) => Math.abs(answer - middle) <= radius)?.[2];
    const reply = Number.isNaN(answer) ? walk.notANumber : asks[i].replies[verdict ?? ""];
    settle(input, verdict === asks[i].right ? "right" : "wrong", reply);
  });
  return inputs.find((input) => !input.readOnly);
}

function tellAnswers(section, asks) {
  section.querySelectorAll("form input").forEach((input, i) => input.readOnly || settle(input, "", asks[i].told));
}
