// Package address reads the addresses of resources and modules, and works out which instances an operation on them
// concerns. It follows the rules of the CLIs, whose own packages cannot be imported.
package address

import (
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Address names a module, a resource or one instance of either.
type Address struct {
	Modules []Part
	// Type and Resource are empty for a module.
	Type     string
	Resource Part
	Data     bool
}

// Part is the name of a module call or of a resource, and the key of one of its instances.
type Part struct {
	Name string
	// Key is written as the CLI writes it, with its brackets. It is empty if there is none.
	Key string
}

var errMalformed = errors.New(`it is not an address such as aws_instance.web, aws_instance.web[0] or module.site["eu"]`)

// templateStart matches what begins a template within a string, unless it is escaped.
var templateStart = regexp.MustCompile(`\$+\{|%+\{`)

// Parse reads an address. A key is never a template, so it may have "${" as well as the CLI's "$${".
func Parse(text string) (Address, error) {
	escaped := templateStart.ReplaceAllStringFunc(text, func(start string) string {
		if len(start) == len("${") {
			return start[:1] + start
		}
		return start
	})
	steps, diagnostics := hclsyntax.ParseTraversalAbs([]byte(escaped), "", hcl.InitialPos)
	parts, valid := partsOf(steps)
	if diagnostics.HasErrors() || !valid {
		return Address{}, errMalformed
	}
	var a Address
	for len(parts) >= 2 && parts[0] == (Part{Name: "module"}) {
		a.Modules, parts = append(a.Modules, parts[1]), parts[2:]
	}
	if len(parts) == 0 {
		return a, nil
	}
	if a.Data = parts[0] == (Part{Name: "data"}); a.Data {
		parts = parts[1:]
	}
	if len(parts) != 2 || parts[0].Key != "" {
		return Address{}, errMalformed
	}
	a.Type, a.Resource = parts[0].Name, parts[1]
	return a, nil
}

func partsOf(steps hcl.Traversal) (parts []Part, valid bool) {
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			parts = append(parts, Part{Name: step.Name})
		case hcl.TraverseAttr:
			parts = append(parts, Part{Name: step.Name})
		case hcl.TraverseIndex:
			last := &parts[len(parts)-1]
			if last.Key != "" || !isKey(step.Key) {
				return nil, false
			}
			last.Key = "[" + string(hclwrite.TokensForValue(step.Key).Bytes()) + "]"
		}
	}
	return parts, len(parts) > 0
}

func isKey(key cty.Value) bool {
	if key.Type() != cty.Number {
		return key.Type() == cty.String
	}
	_, accuracy := key.AsBigFloat().Int64()
	return accuracy == big.Exact && key.AsBigFloat().IsInt()
}

// String is the address as the CLI prints it. It is valid HCL, and cannot be taken for a flag.
func (a Address) String() string {
	var words []string
	for _, module := range a.Modules {
		words = append(words, "module", module.Name+module.Key)
	}
	if a.Data {
		words = append(words, "data")
	}
	if !a.IsModule() {
		words = append(words, a.Type, a.Resource.Name+a.Resource.Key)
	}
	return strings.Join(words, ".")
}

// Strings returns each address as the CLI prints it.
func Strings(addresses []Address) (texts []string) {
	for _, a := range addresses {
		texts = append(texts, a.String())
	}
	return texts
}

// IsModule reports whether the address names a module.
func (a Address) IsModule() bool { return a.Type == "" }

// Equal reports whether the two are written alike.
func (a Address) Equal(other Address) bool {
	return a.Resource == other.Resource && a.sameBlockAndModule(other)
}

func (a Address) sameBlockAndModule(other Address) bool {
	return a.Type == other.Type && a.Data == other.Data && a.Resource.Name == other.Resource.Name && slices.Equal(a.Modules, other.Modules)
}

// Contains reports whether an instance is the address or lies within it. Only the address's last key may be left out.
func (a Address) Contains(instance Address) bool {
	if !a.IsModule() {
		return a.sameBlockAndModule(instance) && a.Resource.covers(instance.Resource)
	}
	last := len(a.Modules) - 1
	return len(instance.Modules) > last && slices.Equal(a.Modules[:last], instance.Modules[:last]) &&
		a.Modules[last].covers(instance.Modules[last])
}

func (p Part) covers(other Part) bool {
	return p.Name == other.Name && (p.Key == "" || p.Key == other.Key)
}

// Within returns the instances that the address contains.
func (a Address) Within(instances []Address) []Address {
	return slices.DeleteFunc(slices.Clone(instances), func(instance Address) bool { return !a.Contains(instance) })
}

// WholeResource is the address without its resource's key.
func (a Address) WholeResource() Address {
	a.Resource.Key = ""
	return a
}

// block is the address of the block that declares the resource, which has no keys.
func (a Address) block() string {
	a.Modules = slices.Clone(a.Modules)
	for i := range a.Modules {
		a.Modules[i].Key = ""
	}
	return a.WholeResource().String()
}
