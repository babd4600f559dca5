package devenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the range that Linux and macOS hand out by themselves,
// so that no outgoing connection takes one while its server is down.
const firstPort, lastPort = 20000, 29999

// port is a TCP port on the loopback interface.
type port int

func (p port) String() string { return strconv.Itoa(int(p)) }
func (p port) addr() string   { return "127.0.0.1:" + p.String() }
func (p port) url() string    { return "http://" + p.addr() }

// portPool reserves TCP ports for child processes to listen on.
//
// It holds the UDP port of the same number as a lock that every environment on
// the machine sees, that leaves the TCP port free, and that dies with its owner.
type portPool struct {
	locks []net.PacketConn
}

// reserve sets each of ports to a free one, which stays reserved until free.
func (pool *portPool) reserve(ports ...*port) error {
	for _, p := range ports {
		var err error
		for range 1000 {
			*p = port(firstPort + rand.IntN(lastPort-firstPort+1))
			if err = pool.take(*p); err == nil {
				break
			}
		}
		if err != nil {
			return fmt.Errorf("find a free loopback port: %w", err)
		}
	}
	return nil
}

func (pool *portPool) take(p port) error {
	lock, err := net.ListenPacket("udp", p.addr())
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", p.addr())
	if err != nil {
		_ = lock.Close()
		return err
	}
	pool.locks = append(pool.locks, lock)
	return listener.Close()
}

func (pool *portPool) free() {
	for _, lock := range pool.locks {
		_ = lock.Close()
	}
	pool.locks = nil
}
