"""Dictionaries, strings, sorting, JSON and small function calls."""
import json
import re


def word(n: int) -> str:
    return "".join(chr(97 + (n >> shift) % 26) for shift in (0, 3, 5, 8))


counts: dict[str, int] = {}
for i in range(400_000):
    key = word(i * 2654435761 % 1_000_003)
    counts[key] = counts.get(key, 0) + 1
text = json.dumps(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))
print(len(json.loads(text)), len(re.findall(r"[aeiou]{2}", text)))
