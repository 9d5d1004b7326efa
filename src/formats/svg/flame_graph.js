// Zoom and search for the SVG flame graph. Names reach the page only as text content.
"use strict";
const MARGIN = 10, WIDTH = 1180, LETTER = 7.3;
const allFrames = [...document.querySelectorAll(".frame")].map((group) => {
  const [title, box, label] = group.children;
  const text = title.textContent;
  return {
    group, box, label, text,
    name: text.slice(0, text.lastIndexOf(" (")),
    start: Number(group.dataset.start),
    size: Number(group.dataset.size),
    y: Number(box.getAttribute("y")),
  };
});
const details = document.getElementById("details");
const searchButton = document.getElementById("search");

function zoom(chosen) {
  for (const frame of allFrames) {
    const middle = frame.start + frame.size / 2 - chosen.start;
    const inner = frame.y <= chosen.y && middle > 0 && middle < chosen.size;
    const centre = chosen.start + chosen.size / 2 - frame.start;
    const outer = frame.y > chosen.y && centre > 0 && centre < frame.size;
    frame.group.style.display = inner || outer ? "" : "none";
    frame.group.style.opacity = outer ? 0.6 : 1;
    const x = MARGIN + (outer ? 0 : (WIDTH * (frame.start - chosen.start)) / chosen.size);
    const width = outer ? WIDTH : (WIDTH * frame.size) / chosen.size;
    const room = Math.floor((width - 6) / LETTER), letters = [...frame.name];
    frame.box.setAttribute("x", x);
    frame.box.setAttribute("width", width);
    frame.label.setAttribute("x", x + 3);
    frame.label.textContent =
      room < 3 ? "" : letters.length > room ? letters.slice(0, room - 2).join("") + ".." : frame.name;
  }
}

// Frames come depth first, so one that starts before `end` lies within a match already counted.
function search(word) {
  let share = 0, end = 0;
  for (const frame of allFrames) {
    const found = Boolean(word) && frame !== allFrames[0] && frame.name.includes(word);
    frame.group.classList.toggle("found", found);
    if (found && frame.start + frame.size / 2 > end) {
      share += frame.size;
      end = frame.start + frame.size;
    }
  }
  searchButton.textContent = word ? `${(100 * share).toFixed(1)}% matched` : "Search";
}

for (const frame of allFrames) {
  frame.group.addEventListener("click", () => zoom(frame));
  frame.group.addEventListener("mouseenter", () => (details.textContent = frame.text));
}
searchButton.addEventListener("click", () => search(prompt("Find in function names:")));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    zoom(allFrames[0]);
    search("");
  }
});
// A deep graph is taller than the window, and its widest frames are at the bottom.
window.scrollTo(0, allFrames[0].y);
