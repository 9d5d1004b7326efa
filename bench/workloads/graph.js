// Compiled at run time: closures, maps, typed arrays and short-lived objects.
const size = 200000;
const neighbours = (n) => [(n * 7 + 1) % size, (n * 13 + 5) % size, n >> 1];
let total = 0;
for (let start = 0; start < 10; start++) {
    const distances = new Map([[start, 0]]);
    for (const [node, distance] of distances) {
        neighbours(node).forEach((next) => distances.has(next) || distances.set(next, distance + 1));
    }
    total += Int32Array.from(distances.values()).reduce((sum, n) => sum + n);
}
console.log(total);
