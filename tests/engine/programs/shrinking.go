// Many goroutines, whose stacks grow until that is hot code. The collector shrinks them while they
// wait, and gives their old places to others.
package main

import (
	"runtime"
	"sync"
)

const goroutines, rounds = 1000, 4

//go:noinline
func deep(levels int) int {
	var room [8]int
	room[levels%8] = levels
	if levels == 0 {
		return 0
	}
	return deep(levels-1) + room[levels%8]
}

//go:noinline
func wait(levels int, turn chan int) int {
	if levels == 0 {
		return <-turn + deep(3)
	}
	return wait(levels-1, turn) + 1
}

//go:noinline
func serve(number int, turn chan int, group *sync.WaitGroup) {
	for round := 0; round < rounds; round++ {
		deep(400)
		wait(number%7, turn)
	}
	group.Done()
}

func main() {
	var group sync.WaitGroup
	var turns [goroutines]chan int
	for number := range turns {
		turns[number] = make(chan int)
		group.Add(1)
		go serve(number, turns[number], &group)
	}
	for round := 0; round < rounds; round++ {
		runtime.GC()
		runtime.GC()
		for _, turn := range turns {
			turn <- 1
		}
	}
	group.Wait()
}
