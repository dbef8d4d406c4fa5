package main

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
)

// Plays the franz-go scenarios that the Vitest suite asks for, side by side.
func playKafkaScenarios(control control) {
	scenarios := map[string]func(*kafkaStage){}
	for _, group := range []map[string]func(*kafkaStage){kafkaRecords, kafkaGroups, kafkaAdministering, kafkaSecurity} {
		for title, play := range group {
			if scenarios[title] != nil {
				panic("two scenarios have the title " + title)
			}
			scenarios[title] = play
		}
	}
	control.order("offer", slices.Sorted(maps.Keys(scenarios))...)
	for {
		title := control.order("next")
		go func() { control.order("verdict", title, failureOf(scenarios[title], control)) }()
	}
}

// Empty if it passed.
func failureOf(play func(*kafkaStage), control control) (failure string) {
	defer func() {
		if reason := recover(); reason != nil {
			failure = fmt.Sprintf("%v\n%s", reason, debug.Stack())
		}
	}()
	s := newKafkaStage(control)
	defer s.close()
	play(s)
	return ""
}
