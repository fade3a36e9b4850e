// A click on a heading gives its pane the whole window, or takes it back.
// A click on a block marks its lines and its twin in the other graph; one on a line, its blocks.
const words = (element, key) => (element.dataset[key] ?? "").split(" ").filter(Boolean);
const blocks = element =>
  words(element, "blocks").map(block => `${element.closest("figure").dataset.function}:${block}`);

document.addEventListener("click", event => {
  if (event.target.matches("h2")) return event.target.parentNode.classList.toggle("wide");
  document.querySelectorAll(".chosen").forEach(element => element.classList.remove("chosen"));
  const clicked = event.target.closest("[data-lines]");
  if (!clicked) return;
  const lines = new Set(words(clicked, "lines"));
  const own = new Set(blocks(clicked));
  const matches = element =>
    element === clicked ||
    (clicked.matches(".card") && element.matches(".card")
      ? blocks(element).some(block => own.has(block))
      : words(element, "lines").some(line => lines.has(line)));
  for (const pane of document.querySelectorAll(".pane")) {
    const chosen = [...pane.querySelectorAll("[data-lines]")].filter(matches);
    chosen.forEach(element => element.classList.add("chosen"));
    if (!pane.contains(clicked)) chosen[0]?.scrollIntoView({ block: "center", inline: "nearest" });
  }
});
