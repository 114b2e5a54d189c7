// A dialog that searches the classes. `chosen` is called with the code of the one picked.
"use strict";

function chooseClass(classes, chosen) {
  const dialog = document.getElementById("chooser");
  const search = document.getElementById("search");
  const list = document.getElementById("matches");
  const fold = (text) => text.toLowerCase().replace(/[_\s-]+/g, " ").trim();
  const names = classes.map(fold);
  let codes = [];
  let at = 0;

  function pick(code) {
    dialog.close();
    chosen(code);
  }

  function highlight(position) {
    at = Math.max(0, Math.min(position, codes.length - 1));
    [...list.children].forEach((item, i) => item.setAttribute("aria-selected", i === at));
    list.children[at]?.scrollIntoView({ block: "nearest" });
  }

  function filter() {
    const query = fold(search.value);
    // Folded, "-1" is "1" and "A-" is "A", so the very spelling counts first.
    const typed = search.value.trim();
    const fits = (name, folded) => [name === typed, name.toLowerCase() === typed.toLowerCase(), folded === query, folded.startsWith(query), true];
    const ranks = classes.map((name, code) => fits(name, names[code]).indexOf(true));
    codes = [...names.keys()]
      .filter((code) => query.split(" ").every((word) => names[code].includes(word)))
      .sort((a, b) => ranks[a] - ranks[b])
      .slice(0, 200);
    list.replaceChildren(
      ...codes.map((code) => {
        const item = document.createElement("li");
        return Object.assign(item, { role: "option", textContent: classes[code], onclick: () => pick(code) });
      }),
    );
    highlight(0);
  }

  search.oninput = filter;
  search.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter" && codes.length) pick(codes[at]);
    else if (event.key === "ArrowDown") highlight(at + 1);
    else if (event.key === "ArrowUp") highlight(at - 1);
    else if (event.key === "Escape") dialog.close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  search.value = "";
  dialog.showModal();
  filter();
}
