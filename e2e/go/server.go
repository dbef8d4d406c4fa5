package main

import (
	"encoding/json"
	"strconv"
	"strings"
	"syscall"
)

// The server under test. The Vitest suite starts it, on the orders sent from here.
type server struct {
	control            control
	pulsarURL, httpURL string
	pid                int
}

func (s *server) obtain(order string) {
	details := strings.Split(s.control.order(order), "\n")
	s.pulsarURL, s.httpURL, s.pid = details[0], details[1], must(strconv.Atoi(details[3]))
}

// Kills it, and starts it again where its clients will find it.
func (s *server) crash() {
	check(syscall.Kill(s.pid, syscall.SIGKILL))
	expectEqual(s.control.order("await-exit"), "SIGKILL", "what ended the server")
	s.obtain("restart")
}

func (s *server) request(method, path, body string) map[string]any {
	answer := map[string]any{}
	if text := call(method, s.httpURL+path, body); strings.HasPrefix(text, "{") {
		check(json.Unmarshal([]byte(text), &answer))
	}
	return answer
}
