package runner

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"holdfast.dev/holdfast/activities/engine"
)

// dialControl keeps light work from the ports of the sandboxed run that shares its container.
func (t *task) dialControl() engine.DialControl {
	if t.Sandbox == nil || !t.Sandbox.BesideSandbox {
		return nil
	}
	return refuseOwnPod
}

// refuseOwnPod is given the address that a name has resolved to.
func refuseOwnPod(_, address string, _ syscall.RawConn) error {
	target, parseErr := netip.ParseAddrPort(address)
	own, err := net.InterfaceAddrs()
	if err := errors.Join(parseErr, err); err != nil {
		return err
	}
	ip := net.IP(target.Addr().AsSlice())
	if ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, is := a.(*net.IPNet)
		return is && network.IP.Equal(ip)
	}) {
		return errors.New("that is the worker's own pod, in which another object's run may be listening")
	}
	return nil
}
