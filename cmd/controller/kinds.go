package main

import (
	"holdfast.dev/holdfast/controller"
	"holdfast.dev/holdfast/controller/cloudformation"
	"holdfast.dev/holdfast/controller/stack"
	"holdfast.dev/holdfast/controller/terraform"
)

// translators returns the translator of each row of internal/kinds.
func translators(o options) []controller.Kind {
	return []controller.Kind{stack.Kind(), terraform.Kind(), cloudformation.Kind(o.aws)}
}
