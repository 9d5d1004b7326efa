// A Go program whose time goes into one function.
package main

import "time"

//go:noinline
func spin(value uint64) uint64 {
	for i := 0; i < 1000000; i++ {
		value = value*value + 1
	}
	return value
}

func main() {
	for start, value := time.Now(), uint64(0); time.Since(start) < 300*time.Millisecond; {
		value = spin(value)
	}
}
