package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
)

// The URL of the Vitest suite, which runs the servers. Orders have one value to a line both ways.
type control string

func (url control) order(order string, lines ...string) string {
	return call("POST", string(url)+"/"+order, strings.Join(lines, "\n"))
}

var withoutProxy = &http.Client{Transport: &http.Transport{}}

func call(method, url, body string) string {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response := must(withoutProxy.Do(request))
	defer response.Body.Close()
	text := string(must(io.ReadAll(response.Body)))
	if response.StatusCode >= 300 {
		panic(fmt.Sprintf("%s %s answered %d: %s", method, url, response.StatusCode, text))
	}
	return text
}
