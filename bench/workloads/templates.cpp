// Input for the C++ compiler: a large program with a flat profile and much cold code.
#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

std::string summarise(const std::vector<std::string> &words)
{
    std::unordered_map<std::string, int> counts;
    for (const auto &word : words)
        ++counts[word];
    std::map<int, std::vector<std::string>> by_count;
    for (const auto &[word, count] : counts)
        by_count[count].push_back(word);
    std::ostringstream out;
    for (auto &[count, group] : by_count) {
        std::stable_sort(group.begin(), group.end());
        out << count << ' ' << group.front() << '\n';
    }
    return out.str();
}
