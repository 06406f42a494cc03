package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const mebibyte = 1 << 20

func milliseconds(duration time.Duration) float64 {
	return duration.Seconds() * 1000
}

// figure has three significant digits, or more before the point.
func figure(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%#.3g", value)
}

func target(text string, isMet bool) string {
	if isMet {
		return text
	}
	return text + " MISSED"
}

func (b *bench) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "Work\tPods\tWhole MiB\tYardstick µs\tOpenKruise ms\tpodplan ms\tFaster\tTarget\tCold ms\tFaster\t")
	for _, r := range b.fleets {
		baseline, faster, wanted, coldFaster := "", "", "", ""
		if scaled := r.baseline[r.pods] * scale(r.yardstick); scaled > 0 {
			baseline, faster, coldFaster = figure(scaled), figure(scaled/milliseconds(r.warm))+"×", figure(scaled/milliseconds(r.cold))+"×"
			if least := r.targets[r.pods]; least > 0 {
				wanted = target(fmt.Sprint(least, "×"), scaled/milliseconds(r.warm) >= least)
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n", r.name, r.pods, figure(float64(r.requestBytes)/mebibyte),
			figure(1000*milliseconds(r.yardstick)), baseline, figure(milliseconds(r.warm)), faster, wanted, figure(milliseconds(r.cold)), coldFaster)
	}
	if b.amongThree > 0 {
		scaled, took := injectionMilliseconds*scale(b.admissionYardstick), milliseconds(b.amongThree)
		fmt.Fprintf(table, "Injection\t1\t\t%s\t%s\t%s\t%s×\t%s\t%s\t%s×\t\n", figure(1000*milliseconds(b.admissionYardstick)),
			figure(scaled), figure(took), figure(scaled/took), target("3×", scaled/took >= 3),
			figure(milliseconds(b.firstAdmission)), figure(scaled/milliseconds(b.firstAdmission)))
		fmt.Fprintf(table, "An empty call\t\t\t\t\t%s\t\t\t\t\t\n", figure(milliseconds(b.roundTrip)))
	}
	fmt.Fprintln(table, "\nRatio\tMeasured\tTarget\t")
	b.printRatios(table)
	b.printMemory(table)
}

func (b *bench) printRatios(table io.Writer) {
	if b.smallRate > 0 {
		share := 100 * b.smallRate / b.emptyRate
		fmt.Fprintf(table, "Small Facts calls (%.0f/s) to empty ones (%.0f/s)\t%.0f%%\t\t\n", b.smallRate, b.emptyRate, share)
	}
	if b.amongThree > 0 {
		ratio := float64(b.amongMany) / float64(b.amongThree)
		fmt.Fprintf(table, "An admission among %d sets to one among %d\t%.2f×\t%s\t\n", manySets, matchingSets, ratio, target("2×", ratio <= 2))
	}
	for _, c := range b.comparisons {
		ratio := float64(c.own) / float64(c.cloneSet)
		fmt.Fprintf(table, "A %s of %d (%s ms) to a CloneSet\t%.2f×\t%s\t\n", c.name, c.pods, figure(milliseconds(c.own)), ratio, target("2×", ratio <= 2))
	}
	for _, large := range b.fleets {
		usual := slices.IndexFunc(b.fleets, func(r fleetResult) bool { return r.work == large.work && r.pods == usualFleet })
		if large.pods == largestFleet && usual >= 0 {
			ratio := float64(large.warm) / largestFleet / (float64(b.fleets[usual].warm) / usualFleet)
			fmt.Fprintf(table, "%s: time per pod at %d to %d\t%.2f×\t%s\t\n", large.name, largestFleet, usualFleet, ratio, target("1.5×", ratio <= 1.5))
		}
	}
}

// The memory that a call may take for each pod, in either form.
const mostBytesPerObject, mostBytesPerFacts = 3 << 10, 512

// printMemory leaves out requests so small that pages of code, and not the request, make the peak.
func (b *bench) printMemory(table io.Writer) {
	idle := 0
	for _, r := range b.fleets {
		if idle = max(idle, r.idle); r.peak > 0 && r.requestBytes >= 4*mebibyte {
			perPod, most := (r.peak-r.idle)/r.pods, mostBytesPerObject
			if strings.HasPrefix(r.name, "Facts") {
				most = mostBytesPerFacts
			}
			fmt.Fprintf(table, "%s, %d: peak memory above idle, a pod\t%d B\t%s\t\n", r.name, r.pods, perPod, target(fmt.Sprint(most, " B"), perPod <= most))
		}
	}
	if idle > 0 {
		fmt.Fprintf(table, "Memory when idle\t%.1f MiB\t%s\t\n", float64(idle)/mebibyte, target("20 MiB", idle <= 20*mebibyte))
	}
}
