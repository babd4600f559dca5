package gitremote

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// plainKeyAlgorithms are the kinds of host key to accept, best first.
var plainKeyAlgorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
}

// knownHosts is the set of SSH host keys to trust.
type knownHosts struct {
	db    *knownhosts.HostKeyDB
	empty bool
}

func parseKnownHosts(text string) (*knownHosts, error) {
	// The parser reads nothing but files. Flux's in-memory copy of it trusts only the first key of each type for a host,
	// and so refuses a host whose key is being rotated.
	file, err := os.CreateTemp("", "known_hosts")
	if err != nil {
		return nil, fmt.Errorf("store the known hosts: %w", err)
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("store the known hosts: %w", err)
	}
	db, err := knownhosts.NewDB(file.Name())
	if err != nil {
		return nil, fmt.Errorf("the known hosts are malformed: %s", strings.ReplaceAll(err.Error(), file.Name(), "known_hosts"))
	}
	return &knownHosts{db: db, empty: text == ""}, nil
}

// algorithms returns the kinds of key to ask a host for. The kinds listed for the host come first, since a host has
// several keys and often only one is known. The rest follow so that a refusal can show a fingerprint.
func (k *knownHosts) algorithms(address string) []string {
	algorithms := k.db.HostKeyAlgorithms(address)
	for _, algorithm := range plainKeyAlgorithms {
		if !slices.Contains(algorithms, algorithm) {
			algorithms = append(algorithms, algorithm)
		}
	}
	return algorithms
}

// check is an ssh.HostKeyCallback.
func (k *knownHosts) check(address string, remote net.Addr, key ssh.PublicKey) error {
	err := k.db.HostKeyCallback()(address, remote, key)
	if err == nil {
		return nil
	}
	offered := fmt.Sprintf("%s offers the %s key %s", knownhosts.Normalize(address), key.Type(), ssh.FingerprintSHA256(key))
	switch {
	case k.empty:
		return fmt.Errorf("unknown host key: %s and no known hosts were given; verify the key and provide known hosts that list it", offered)
	case knownhosts.IsHostUnknown(err):
		return fmt.Errorf("unknown host key: %s and is not in the known hosts; verify the key and add it", offered)
	case knownhosts.IsHostKeyChanged(err):
		return fmt.Errorf("changed host key: %s but the known hosts list another; "+
			"update them only if the host's owner confirms the change", offered)
	default:
		return fmt.Errorf("untrusted host key: %s: %w", offered, err)
	}
}
