// Runs at the end of a page from `inspect --show html`: reports faults of layout, and gives the
// tests their words.
/* exported find, chosen, isInView, click, depths */
const report = document.body.appendChild(document.createElement("output"));
report.hidden = true;
const say = what => report.append(`${what}\n`);
addEventListener("error", event => say(event.message));

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const find = (selector, text) => all(selector).find(each => each.textContent.includes(text));
const chosen = (pane, part) => all(`${pane} .chosen ${part}`).map(each => each.textContent);
const box = element => element.getBoundingClientRect();
const holds = (a, b) => a.left <= b.left && a.top <= b.top && a.right >= b.right && a.bottom >= b.bottom;
const meets = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const isInView = element => meets(box(element.closest(".pane")), box(element));

// Clicks whatever a pointer would hit in the middle of the element.
function click(element) {
  element.scrollIntoView({ block: "center", inline: "center" });
  const { x, y, width, height } = box(element);
  const hit = document.elementFromPoint(x + width / 2, y + height / 2);
  hit.dispatchEvent(new MouseEvent("click", { bubbles: true }));
}

// Each block of the first picture, with the number of frames around it.
function depths() {
  const figure = all("#before figure")[0];
  const around = card => all(".frame", figure).filter(frame => holds(box(frame), box(card))).length;
  return all(".card", figure).map(card => `${all(".title", card)[0].textContent}:${around(card)}`).sort();
}

for (const svg of all("figure svg")) {
  const shapes = all(".frame, .box", svg);
  const name = shape => (shape.matches(".box") ? shape.parentNode.textContent : "a frame");
  for (const a of shapes) {
    if (!holds(box(svg), box(a))) say(`${name(a)} is cut off`);
    // Outer frames come first.
    for (const b of shapes.slice(shapes.indexOf(a) + 1)) {
      const isNested = a.matches(".frame") && holds(box(a), box(b));
      if (meets(box(a), box(b)) && !isNested) say(`${name(a)} overlaps ${name(b)}`);
    }
  }
  for (const text of all(".card text", svg).filter(text => text.textContent)) {
    if (!holds(box(all(".box", text.parentNode)[0]), box(text))) say(`${text.textContent} spills`);
  }
  const cards = all(".box", svg);
  const insides = cards.map(card => card.getBBox());
  for (const line of all(".line", svg)) {
    for (let along = 3; along < line.getTotalLength(); along += 6) {
      const { x, y } = line.getPointAtLength(along);
      const hit = insides.findIndex(b => x > b.x && x < b.x + b.width && y > b.y && y < b.y + b.height);
      if (hit >= 0) say(`an arrow crosses ${name(cards[hit])}`);
    }
  }
}
