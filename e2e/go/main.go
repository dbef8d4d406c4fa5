// Lists or plays the scenarios of one group, with Pulsar's Go client, or plays those of franz-go. The Vitest
// suite runs this.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

const hangAfter = 4 * time.Minute

type scenario struct {
	title string
	play  func(*stage)
	// A scenario that kills its server needs one of its own. The others borrow one.
	ownServer bool
}

var groups = map[string][]scenario{
	"producing": producing,
	"consuming": consuming,
	"reading":   reading,
	"policies":  policies,
	"beyond":    beyond,
	"security":  security,
	"across":    across,
}

func main() {
	switch action, args := os.Args[1], os.Args[2:]; action {
	case "kafka":
		playKafkaScenarios(control(args[0]))
	case "groups":
		fmt.Println(strings.Join(slices.Sorted(maps.Keys(groups)), "\n"))
	case "list":
		for _, each := range groups[args[0]] {
			fmt.Println(each.title)
		}
	case "run":
		playScenario(groups[args[0]], args[1], control(args[2]))
	default:
		panic("there is no action " + action)
	}
}

func playScenario(group []scenario, title string, control control) {
	time.AfterFunc(hangAfter, func() { panic("the scenario hangs") })
	chosen := group[slices.IndexFunc(group, func(each scenario) bool { return each.title == title })]
	chosen.play(newStage(control, chosen.ownServer))
}
