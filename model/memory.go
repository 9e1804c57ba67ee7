package model

import (
	"fmt"
	"math"
	"os"
	"sort"
	"strings"

	"textsql/model/torch"
)

// CheckMemory reports whether the device has room for that many more bytes, so
// that a job is refused at its start and not killed halfway.
func CheckMemory(device torch.Device, bytes float64) error {
	if room := Room(device, bytes); room < bytes {
		return fmt.Errorf("it needs %.1f GB of memory, and %s has %.1f GB free", bytes/1e9, device, room/1e9)
	}
	return nil
}

// Room returns how many of the wanted bytes a device has free.
func Room(device torch.Device, wanted float64) float64 {
	if device == torch.CPU {
		return min(wanted, freeMemory())
	}
	free := -1
	// A libtorch that cannot ask the driver is probed.
	_ = torch.Run(func() error {
		free = torch.CallInt("textsql::free_memory", device)
		return nil
	})
	if free >= 0 {
		return min(wanted, float64(free))
	}
	return probeRoom(device, wanted)
}

// probeRoom finds the largest block that can be had. A GPU does not overcommit, so that is exact.
func probeRoom(device torch.Device, wanted float64) float64 {
	fits := func(bytes float64) bool {
		return torch.Run(func() error {
			torch.Empty(torch.Uint8, device, int(bytes))
			return nil
		}) == nil
	}
	if fits(wanted) {
		return wanted
	}
	const precision = 1 << 20
	return precision * float64(sort.Search(int(wanted/precision), func(count int) bool { return !fits(float64(count+1) * precision) }))
}

// freeMemory is the lesser of what Linux has available and a container's limit. Elsewhere it is infinite.
func freeMemory() float64 {
	free := math.Inf(1)
	var amount float64
	summary, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(summary), "MemAvailable:")
	if _, err := fmt.Sscan(rest, &amount); err == nil {
		free = amount * 1024
	}
	limit, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	if _, err := fmt.Sscan(string(limit), &amount); err == nil {
		free = min(free, amount)
	}
	return free
}
