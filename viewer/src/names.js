// What functions, files and objects are called, and which functions a search finds.
import { index, loadBlock } from "src/blocks.js";

/** @type {import("src/blocks.js").Names} */
const names = await loadBlock(index.names);

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

const objectNames = names.objects.map(baseName);

/**
 * A function without a symbol leads with its address, which a narrow column would cut off.
 * @param {string} name
 * @param {string} object
 */
function byAddress(name, object) {
  if (!name.startsWith(object) || !name.startsWith("+0x", object.length)) return "";
  return `${name.slice(object.length + 1)} (${object.replace(/\.so\b.*/, "")})`;
}

export const functions = names.functions.map(([name, short, object, file, line]) =>
  ({ name, short: byAddress(name, objectNames[object]) || short, object, file, line }));

/** @param {number} fn */
export const fullName = (fn) => functions[fn].name || "(unknown)";

/** @param {number} fn */
export const shortName = (fn) => functions[fn].short || fullName(fn);

/** @param {number} fn */
export const objectOf = (fn) => names.objects[functions[fn].object];

/** @param {number} fn */
export const fileOf = (fn) => index.files[functions[fn].file].path;

/**
 * Returns a test for functions that have every word of `query` in their name, file or object.
 * @param {string} query
 * @returns {(fn: number) => boolean}
 */
export function searchFor(query) {
  const tests = query.split(/\s+/).filter(Boolean).map((word) => {
    const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
    const objects = objectNames.map((name) => pattern.test(name));
    const files = index.files.map((file) => pattern.test(baseName(file.path)));
    return (/** @type {number} */ fn) =>
      objects[functions[fn].object] || files[functions[fn].file]
      || pattern.test(functions[fn].name) || pattern.test(functions[fn].short);
  });
  return (fn) => tests.every((test) => test(fn));
}
