// Command cluster measures all that podplan costs a real control plane. Run it with scripts/bench cluster.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
)

func main() {
	var current, release build
	flag.StringVar(&current.tree, "tree", "", "the `folder` of this build's chart and CRDs")
	flag.StringVar(&current.programs, "programs", "", "the `folder` of its podplan-server and podplan-controller")
	flag.StringVar(&release.name, "release", "", "the `name` of the build to compare with; empty for none")
	flag.StringVar(&release.tree, "release-tree", "", "as -tree, for that build")
	flag.StringVar(&release.programs, "release-programs", "", "as -programs, for that build")
	runs := flag.Int("runs", 3, "how many runs each median is of")
	grows := flag.Bool("growth", false, "compare 1,000 CloneSets beside 20,000 other pods with a tenth of that")
	flag.StringVar(&current.profile, "profile", "", "save a CPU profile of the controller's first minute with 100 CloneSets in this `file`")
	flag.BoolVar(&current.hasSlowRestarts, "slow-restarts", false, "report a restarting container as not ready, as with a readiness probe")
	flag.Parse()
	release.hasSlowRestarts = current.hasSlowRestarts
	current.name = "this build"
	builds := []build{release, current}
	if release.name == "" {
		builds = builds[1:]
	}
	var err error
	if *grows {
		err = showGrowth(current)
	} else {
		err = compare(builds, max(*runs, 1))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// compare lets the builds take turns, so that a machine's slow minutes fall on both.
func compare(builds []build, runs int) error {
	results := make([][][]cost, len(builds))
	for run := range runs {
		for position, b := range builds {
			fmt.Fprintf(os.Stderr, "run %d of %d: %s\n", run+1, runs, b.name)
			var costs []cost
			if err := b.with(func(s *system) (err error) { costs, err = s.doAll(); return err }); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
			results[position] = append(results[position], costs)
		}
	}
	printCosts(builds, results)
	return nil
}
