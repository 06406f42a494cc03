package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func median(runs [][]cost, work int, figure func(cost) float64) float64 {
	var figures []float64
	for _, run := range runs {
		figures = append(figures, figure(run[work]))
	}
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}

var columns = []struct {
	title, format string
	figure        func(cost) float64
}{
	{"Writes", "%.0f", cost.allWrites},
	{"Conflicts", "%.0f", func(c cost) float64 { return c.conflicts }},
	{"Lists", "%.0f", func(c cost) float64 { return c.lists }},
	{"Most requests in a second", "%.0f", func(c cost) float64 { return c.busiest }},
	{"CPU, s", "%.2f", cost.cpu},
	{"Of it the planner", "%.2f", func(c cost) float64 { return c.plannerCPU }},
	{"API server and etcd, s", "%.1f", func(c cost) float64 { return c.storageCPU }},
	{"Wall, s", "%.1f", wall},
	{"Peak MiB", "%.0f", func(c cost) float64 { return c.peakMemory }},
	{"Of it the planner", "%.0f", func(c cost) float64 { return c.plannerMemory }},
	{"Admissions", "%.0f", func(c cost) float64 { return c.admissions }},
	{"Mean admission, ms", "%.1f", func(c cost) float64 { return 1000 * c.admissionTime / max(c.admissions, 1) }},
}

func wall(c cost) float64 { return c.wall }

// printCosts takes the results by build, run and work, and prints Markdown.
func printCosts(builds []build, results [][][]cost) {
	all := slices.Concat(large, many)
	fmt.Print("| Work | Build |")
	for _, column := range columns {
		fmt.Print(" ", column.title, " |")
	}
	fmt.Println("\n|---|---|" + strings.Repeat("--:|", len(columns)))
	for work, w := range all {
		for position, runs := range results {
			fmt.Printf("| %s | %s |", w.name, builds[position].name)
			for _, column := range columns {
				fmt.Printf(" "+column.format+" |", median(runs, work, column.figure))
			}
			fmt.Println()
		}
	}
	for position, runs := range results {
		var cpu, time float64
		fmt.Printf("\nWrites of %s:\n", builds[position].name)
		for work, w := range all {
			cpu, time = cpu+median(runs, work, cost.cpu), time+median(runs, work, wall)
			fmt.Printf("- %s: %s\n", w.name, writesOf(runs, work))
		}
		fmt.Printf("In all, %.1f s of CPU and %.0f s of wall time.\n", cpu, time)
	}
}

func writesOf(runs [][]cost, work int) string {
	kinds := map[string]float64{}
	for _, run := range runs {
		maps.Copy(kinds, run[work].writes)
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		parts = append(parts, fmt.Sprintf("%s %.0f", kind, median(runs, work, func(c cost) float64 { return c.writes[kind] })))
	}
	return strings.Join(parts, ", ")
}
