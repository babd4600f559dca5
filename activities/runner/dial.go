package runner

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// dialControl keeps a light job, such as a health check, from the ports of the sandboxed run that shares its container.
func dialControl(sandbox *runnerapi.Sandbox) engine.DialControl {
	if sandbox == nil || !sandbox.BesideSandbox {
		return nil
	}
	return refuseOwnPod
}

// refuseOwnPod refuses the pod's own addresses. A dialer calls it after the name lookup, so no name gets around it.
func refuseOwnPod(_, address string, _ syscall.RawConn) error {
	target, parseErr := netip.ParseAddrPort(address)
	own, err := net.InterfaceAddrs()
	if err := errors.Join(parseErr, err); err != nil {
		return err
	}
	ip := net.IP(target.Addr().AsSlice())
	isOwn := slices.ContainsFunc(own, func(a net.Addr) bool {
		network, is := a.(*net.IPNet)
		return is && network.IP.Equal(ip)
	})
	if isOwn || ip.IsLoopback() || ip.IsUnspecified() {
		return errors.New("that is the worker's own pod, in which another object's run may be listening")
	}
	return nil
}
