// Parallel tests with goroutines, channels, growing stacks, garbage and a recovered panic.
package sorting

import (
	"math/rand"
	"sort"
	"testing"
)

func mergeSort(values []int) []int {
	if len(values) < 2 {
		return values
	}
	middle := len(values) / 2
	var left, right []int
	if len(values) > 1000 {
		result := make(chan []int)
		go func() { result <- mergeSort(values[:middle]) }()
		right, left = mergeSort(values[middle:]), <-result
	} else {
		left, right = mergeSort(values[:middle]), mergeSort(values[middle:])
	}
	var merged []int
	for len(left) > 0 && len(right) > 0 {
		if right[0] < left[0] {
			left, right = right, left
		}
		merged, left = append(merged, left[0]), left[1:]
	}
	return append(append(merged, left...), right...)
}

func TestSort(t *testing.T) {
	t.Parallel()
	if sorted := mergeSort(rand.Perm(1000000)); len(sorted) != 1000000 || !sort.IntsAreSorted(sorted) {
		t.Fail()
	}
}

func TestNilPointer(t *testing.T) {
	t.Parallel()
	defer func() { recover() }()
	var missing *int
	t.Error(*missing)
}
