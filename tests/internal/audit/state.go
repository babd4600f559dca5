package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/statecopy"
	"holdfast.dev/holdfast/tests/localcloud"
)

// state is what a state says is in the cloud. That of a missing or a damaged one is empty.
type state struct {
	// things holds each by its id. A value is nil where it is encrypted.
	things map[string]localcloud.Thing
	// opaque says that the state is encrypted whole, or in a backend that the audit cannot read.
	opaque bool
}

func (s state) mayHold(id string) bool {
	_, holds := s.things[id]
	return holds || s.opaque
}

// stateOf reads the state that a party names, with no engine's help.
func (a *Auditor) stateOf(ctx context.Context, p party) (state, error) {
	scheme, place, _ := strings.Cut(p.identity.Backend, "://")
	var stored []byte
	var err error
	switch {
	case scheme == "":
		return state{}, nil
	case scheme == "cloudformation":
		return a.cloudFormationState(path.Base(place), p.identity.Project), nil
	case scheme == "file" && p.kind == "Stack":
		stored, err = os.ReadFile(path.Join(place, pulumiKey(p.identity)))
	case scheme == "file" && p.identity.Stack == "default":
		stored, err = os.ReadFile(path.Join(place, p.identity.Project))
	case loopbackAddress(p) != "":
		stored, err = get(ctx, loopbackAddress(p))
	case scheme == "kubernetes" && !strings.Contains(place, "/"):
		stored, err = a.readSecret(ctx, place, p)
	default:
		return state{opaque: true}, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return state{}, err
	}
	// The operator keeps what the backend did not take, for as long as a live object or a record names the stack.
	if p.kind == "Terraform" && !p.gone {
		if unsaved, err := a.readCopy(ctx, statecopy.UnsavedName(p.namespace, contract.Identity(p.identity))); err != nil || len(unsaved) > 0 {
			return parseState(unsaved), err
		}
	}
	return parseState(stored), nil
}

func pulumiKey(identity holdfastv1.Identity) string {
	return path.Join(".pulumi", "stacks", identity.Project, identity.Stack+".json")
}

func (a *Auditor) cloudFormationState(account, stackName string) state {
	a.mu.Lock()
	tenants := slices.Clone(a.tenants)
	a.mu.Unlock()
	found := state{things: map[string]localcloud.Thing{}}
	for _, tenant := range tenants {
		if tenant.AWS.Account == account {
			for _, thing := range tenant.AWS.Stack(stackName).Things {
				found.things[thing.ID] = thing
			}
		}
	}
	return found
}

// loopbackAddress is where a test's own S3 or HTTP server has the party's state. It is empty for any other backend.
func loopbackAddress(p party) string {
	backend, err := url.Parse(p.identity.Backend)
	if err != nil || backend.Scheme != "s3" && backend.Scheme != "http" {
		return ""
	}
	host, file := backend.Host, backend.Path
	if p.kind == "Stack" {
		host = strings.TrimPrefix(backend.Query().Get("endpoint"), "http://")
		file = "/" + path.Join(backend.Host, backend.Path, pulumiKey(p.identity))
	}
	if !strings.HasPrefix(host, "127.0.0.1:") {
		return ""
	}
	return "http://" + host + file
}

// get returns nothing for a state that is not there, and for one whose server is not.
func get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	// The emulated S3 checks no signature, but tells the service from its scope.
	request.Header.Set("Authorization",
		"AWS4-HMAC-SHA256 Credential=dummy/20200101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=dummy")
	request.Header.Set("User-Agent", UserAgent)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, ctx.Err()
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// UserAgent marks the audit's reads, which a test's server must answer without counting them.
const UserAgent = "audit"

// readSecret joins the parts of a state that is kept in Secrets.
// A party that is being deleted, or a record, may have only the operator's copy.
func (a *Auditor) readSecret(ctx context.Context, namespace string, p party) ([]byte, error) {
	var stored []byte
	name := "tfstate-" + p.identity.Stack + "-" + p.identity.Project
	for part, key := 1, name; ; part, key = part+1, fmt.Sprintf("%s-part-%d", name, part) {
		var secret corev1.Secret
		if err := a.cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: key}, &secret); client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err != nil {
			break
		}
		stored = append(stored, secret.Data["tfstate"]...)
	}
	if statecopy.Intact(stored) || !p.isRecord && (!p.deleting || p.gone) {
		return stored, nil
	}
	return a.readCopy(ctx, statecopy.Name(contract.ObjectRef{UID: p.owner}, contract.Identity(p.identity)))
}

func (a *Auditor) readCopy(ctx context.Context, name string) ([]byte, error) {
	copied, err := statecopy.Store{Client: a.cluster, Namespace: a.operator}.Get(ctx, name)
	if copied == nil {
		return nil, err
	}
	return copied.State, nil
}

// parseState reads a state of Terraform's or a checkpoint of Pulumi's, gzipped or not.
func parseState(stored []byte) state {
	var either struct {
		EncryptedData string `json:"encrypted_data"`
		Resources     []struct {
			Type      string
			Instances []struct{ Attributes localcloud.Thing }
		}
		Checkpoint struct {
			Latest struct {
				Resources []struct {
					ID       string
					External bool
					Outputs  localcloud.Thing
				}
			}
		}
	}
	_ = json.Unmarshal(unzipped(stored), &either) // Other resources' attributes may be of other types.

	found := state{things: map[string]localcloud.Thing{}, opaque: either.EncryptedData != ""}
	for _, resource := range either.Resources {
		for _, instance := range resource.Instances {
			if resource.Type == "localcloud_thing" {
				found.things[instance.Attributes.ID] = instance.Attributes
			}
		}
	}
	for _, resource := range either.Checkpoint.Latest.Resources {
		if thing := resource.Outputs; strings.HasPrefix(resource.ID, "thing-") && !resource.External {
			if thing.ID = resource.ID; strings.Contains(fmt.Sprint(thing.Value), "ciphertext") {
				thing.Value = nil
			}
			found.things[thing.ID] = thing
		}
	}
	return found
}
