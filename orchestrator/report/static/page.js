// What every report has: its data, elements, numbers and the theme.
// Data only ever becomes text nodes and attributes, never markup.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (text, onclick, label) =>
  html("button", { type: "button", onclick, "aria-label": label, title: label }, text);
const chip = (tone, text) => html("span", { class: `chip ${tone}` }, text);
const hash = (digits) => html("span", { class: "hash" }, `0x${digits}`);
const facts = (pairs) =>
  html("dl", { class: "facts" },
    pairs.filter(Boolean).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));

const number = new Intl.NumberFormat("en").format;
const percent = (share, digits = 2) => (share == null ? "" : `${(100 * share).toFixed(digits)}%`);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const spaced = (key) => key.replaceAll("_", " ");
const range = (length) => Array.from({ length }, (_, index) => index);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

// Figures take literal colours, so that they look the same once they are saved.
const colours = {};
const redraws = [];
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => document.documentElement.dataset.theme === "dark";

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  byId("theme").ariaLabel = `Switch to the ${dark ? "light" : "dark"} theme`;
  const probe = document.body.appendChild(html("span"));
  const names = "card ink muted line well accent bad bad-soft warn warn-soft calm blue-soft quiet";
  for (const name of names.split(" ")) {
    probe.style.color = `var(--${name})`;
    colours[name.replace("-s", "S")] = getComputedStyle(probe).color;
  }
  colours.font = getComputedStyle(probe).fontFamily;
  probe.remove();
  redraws.forEach((redraw) => redraw());
}

function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream);
}

async function start(build) {
  setTheme(darkSystem.matches);
  darkSystem.addEventListener("change", () => setTheme(darkSystem.matches));
  byId("theme").addEventListener("click", () => setTheme(!isDark()));
  build(await unpack("data").json());
  let width = document.body.clientWidth;
  let waiting;
  addEventListener("resize", () => {
    clearTimeout(waiting);
    if (width === document.body.clientWidth) return;
    waiting = setTimeout(() => {
      width = document.body.clientWidth;
      redraws.forEach((redraw) => redraw());
    }, 100);
  });
  document.body.dataset.ready = "";
}
