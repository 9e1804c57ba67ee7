package model

import (
	"fmt"
	"math"
	"os"
	"strings"

	"textsql/model/torch"
)

// CheckMemory reports whether the device has room for that many more bytes, so
// that a job is refused at its start and not killed halfway.
func CheckMemory(device torch.Device, bytes float64) error {
	if device == torch.CPU {
		if free := freeMemory(); bytes > free {
			return fmt.Errorf("it needs %.1f GB of memory, and %.1f GB are free", bytes/1e9, free/1e9)
		}
		return nil
	}
	// A GPU does not overcommit, so asking is the exact test, and libtorch reuses the block.
	err := torch.Run(func() error {
		torch.Empty(torch.Uint8, device, int(bytes))
		return nil
	})
	if err != nil {
		return fmt.Errorf("it needs %.1f GB on %s (%w)", bytes/1e9, device, err)
	}
	return nil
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
