// Package jsonshape bounds JSON that tenants write, before anything expands it. Its bytes say little
// of its cost: three can decode to a struct of hundreds, and indentation grows with the square of the depth.
package jsonshape

import "fmt"

// The limits of a spec, a Program or a config value.
const (
	MaxDepth  = 100
	MaxValues = 100_000
)

// Shape is how deep and how large a JSON value is.
type Shape struct {
	// Depth counts the lists and objects around the innermost value.
	Depth int
	// Values counts the items of all lists and the entries of all objects.
	Values int
}

// Of measures valid JSON, in one pass and with no allocation.
func Of(text []byte) (shape Shape) {
	var s scanner
	opened := false
	for _, c := range text {
		outside := s.step(c)
		if c <= ' ' {
			continue
		}
		if opened && c != ']' && c != '}' || outside && c == ',' {
			shape.Values++
		}
		opened = outside && (c == '[' || c == '{')
		shape.Depth = max(shape.Depth, s.depth)
	}
	return shape
}

// Check fails for a shape that is past the limits. The error reads on from the value's name.
func (s Shape) Check() error {
	switch {
	case s.Depth > MaxDepth:
		return fmt.Errorf("is nested more than %d levels deep", MaxDepth)
	case s.Values > MaxValues:
		return fmt.Errorf("has %d values, and the limit is %d", s.Values, MaxValues)
	}
	return nil
}

// scanner follows the nesting of JSON, byte by byte.
type scanner struct {
	depth             int
	inString, escaped bool
}

// step takes the next byte, and reports whether it lies outside all strings.
func (s *scanner) step(c byte) bool {
	switch {
	case s.escaped:
		s.escaped = false
	case s.inString:
		s.inString, s.escaped = c != '"', c == '\\'
	case c == '"':
		s.inString = true
	case c == '[' || c == '{':
		s.depth++
		return true
	case c == ']' || c == '}':
		s.depth--
		return true
	default:
		return true
	}
	return false
}
