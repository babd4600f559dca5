//go:build !linux

package sandbox

import (
	"errors"
	"syscall"
)

var errNoNamespaces = errors.New("only Linux has namespaces")

// InNamespaces fails on this system.
func InNamespaces(*syscall.SysProcAttr, int) error { return errNoNamespaces }

// Enter fails on this system.
func (Root) Enter() error { return errNoNamespaces }

// RemoveIPC is for a container, which this system lacks.
func RemoveIPC() error { return errNoNamespaces }
