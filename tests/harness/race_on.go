//go:build race

package harness

// raced is whether the tests, and so the controller and the worker, run under the race detector.
const raced = true
