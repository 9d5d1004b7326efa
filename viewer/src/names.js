// What functions, files and objects are called, and which functions a search finds.
import { index, loadBlock } from "src/blocks.js";

/** @type {import("src/blocks.js").Names} */
const names = await loadBlock(index.names);

export const functions = names.functions.map(([name, short, object, file, line]) =>
  ({ name, short, object, file, line }));

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {number} fn */
export const fullName = (fn) => functions[fn].name || "(unknown)";

/**
 * A function without a symbol leads with its address, which a narrow column would cut off.
 * @param {number} fn
 */
export function shortName(fn) {
  const [, object, address] = /^(.+)\+(0x[\da-f]+)$/.exec(functions[fn].name) ?? [];
  if (object === baseName(objectOf(fn))) return `${address} (${object.replace(/\.so\b.*/, "")})`;
  return functions[fn].short || fullName(fn);
}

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
    const objects = names.objects.map((path) => pattern.test(baseName(path)));
    const files = index.files.map((file) => pattern.test(baseName(file.path)));
    return (/** @type {number} */ fn) =>
      objects[functions[fn].object] || files[functions[fn].file]
      || pattern.test(functions[fn].name) || pattern.test(functions[fn].short);
  });
  return (fn) => tests.every((test) => test(fn));
}
