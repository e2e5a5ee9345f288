// The console works without this. It adds tagging by selection, and notices when work has ended.
"use strict";

function offerTagging(text) {
  let selected = null;
  const highlight = window.Highlight && new Highlight();
  if (highlight) CSS.highlights.set("tag", highlight);

  // The server counts code points, and JavaScript counts halves of them.
  const size = (string) => [...string].length;

  // Remembered, since a touch on a button ends a selection.
  document.addEventListener("selectionchange", () => {
    const selection = getSelection();
    if (selection.isCollapsed || !selection.containsNode(text, true)) return;
    const range = selection.getRangeAt(0).cloneRange();
    if (!text.contains(range.startContainer)) range.setStart(text, 0);
    if (!text.contains(range.endContainer)) range.setEnd(text, text.childNodes.length);
    selected = range;
  });

  for (const tagger of document.querySelectorAll(".tagger")) {
    const [values, places, button] = ["textarea", "input", "button"].map((name) =>
      tagger.querySelector(name),
    );
    const ranges = [];
    button.hidden = false;
    button.addEventListener("click", () => {
      const value = String(selected ?? "").trim().replace(/\s+/g, " ");
      document.getElementById("nothing-selected").hidden = Boolean(value);
      if (!value) return;
      const before = document.createRange();
      before.setStart(text, 0);
      before.setEnd(selected.startContainer, selected.startOffset);
      const start = size(String(before));
      const many = "many" in tagger.dataset;
      const kept = many ? values.value.split("\n").filter((line) => line.trim()) : [];
      values.value = [...new Set([...kept, value])].join("\n");
      const place = [[start, start + size(String(selected))]];
      places.value = JSON.stringify({ ...JSON.parse(places.value), [value]: place });
      if (!many) {
        for (const range of ranges.splice(0)) highlight?.delete(range);
        for (const mark of text.querySelectorAll("mark")) {
          if (mark.dataset.field === tagger.dataset.field) mark.className = "replaced";
        }
      }
      ranges.push(selected);
      highlight?.add(selected);
      selected = null;
      getSelection().removeAllRanges();
    });
  }
}

// It does not reload over what somebody has begun to type.
function reloadWhenDone() {
  let hasTyped = false;
  addEventListener("input", () => (hasTyped = true));
  const address = document.querySelector("[data-waiting] a").href;
  const look = async () => {
    const reply = await fetch(address).catch(() => null);
    const page = reply?.ok && new DOMParser().parseFromString(await reply.text(), "text/html");
    if (hasTyped) return;
    if (page && !page.querySelector("[data-waiting]")) location.replace(address);
    else setTimeout(look, 2000);
  };
  setTimeout(look, 1000);
}

if (document.getElementById("text")) offerTagging(document.getElementById("text"));
if (document.querySelector("[data-waiting]")) reloadWhenDone();
