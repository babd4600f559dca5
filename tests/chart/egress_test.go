package chart

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

// A destination is "WHERE PORT/PROTOCOL". It is only ever compared with a policy, and never contacted.
// Under Cilium no address matches a pod or a node, so those two words stand for them.
var (
	metadata = []string{
		"169.254.169.254 80/TCP", "fd00:ec2::254 80/TCP", "169.254.170.23 80/TCP", "fd00:ec2::23 80/TCP", "169.254.169.254 8080/TCP", "169.254.169.252 988/TCP",
		"fd20:ce::254 80/TCP", "168.63.129.16 80/TCP", "168.63.129.16 32526/TCP", "100.100.100.200 80/TCP",
	}
	essential = []string{
		"pod 53/UDP", "169.254.20.10 53/UDP", "169.254.169.254 53/UDP", "169.254.169.254 53/TCP", "168.63.129.16 53/UDP", "node 53/UDP",
		"node 443/TCP", "node 6443/TCP", "node 16443/TCP", "pod 7233/TCP", "pod 80/TCP", "pod 8080/TCP", "10.0.0.1 80/TCP", "203.0.113.1 22/TCP", "2001:db8::1 80/TCP",
	}
)

// reached returns the destinations to which the policies let a Deployment's pods connect.
func reached(t *testing.T, manifests, deployment string, destinations []string) []string {
	pod := labels.Set(objects[appsv1.Deployment](t, manifests, "Deployment")[deployment].Spec.Template.Labels)
	require.NotEmpty(t, pod)
	var rules []networkingv1.NetworkPolicyEgressRule
	isolated := false
	for _, policy := range objects[networkingv1.NetworkPolicy](t, manifests, "NetworkPolicy") {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		require.NoError(t, err)
		if selector.Matches(pod) && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			rules, isolated = append(rules, policy.Spec.Egress...), true
		}
	}
	return slices.DeleteFunc(slices.Clone(destinations), func(destination string) bool {
		return isolated && !slices.ContainsFunc(rules, func(rule networkingv1.NetworkPolicyEgressRule) bool { return admits(rule, destination) })
	})
}

func admits(rule networkingv1.NetworkPolicyEgressRule, destination string) bool {
	where, service, _ := strings.Cut(destination, " ")
	number, protocol, _ := strings.Cut(service, "/")
	port, _ := strconv.Atoi(number)
	address, _ := netip.ParseAddr(where)
	holds := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(address) }
	return (len(rule.To) == 0 || slices.ContainsFunc(rule.To, func(peer networkingv1.NetworkPolicyPeer) bool {
		if block := peer.IPBlock; block != nil {
			return holds(block.CIDR) && !slices.ContainsFunc(block.Except, holds)
		}
		return where == "pod" && peer.NamespaceSelector != nil
	})) && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(p networkingv1.NetworkPolicyPort) bool {
		return string(*cmp.Or(p.Protocol, new(corev1.ProtocolTCP))) == protocol &&
			(p.Port == nil || p.Port.IntValue() <= port && port <= int(*cmp.Or(p.EndPort, &p.Port.IntVal)))
	}))
}

func TestWorkersReachAllButTheCloudsMetadata(t *testing.T) {
	manifests := render(t, trial, "--set=pools.plain.namespaces={a},pools.node.namespaces={b,c},pools.node.cloudMetadataNamespaces={b}")
	for _, pool := range []string{"holdfast-worker", "holdfast-worker-plain"} {
		assert.Empty(t, reached(t, manifests, pool, metadata), pool)
		assert.Equal(t, essential, reached(t, manifests, pool, essential), pool)
	}
	all := slices.Concat(metadata, essential)
	assert.Equal(t, all, reached(t, manifests, "holdfast-worker-node", all))
	assert.Contains(t, objects[appsv1.Deployment](t, manifests, "Deployment")["holdfast-worker-node"].Spec.Template.Spec.Containers[0].Args,
		"--cloud-metadata-namespaces=b")
}

func TestOwnEgressRulesLoseOnlyTheCloudsMetadata(t *testing.T) {
	for rules, want := range map[string][]string{
		`[{}]`:                             essential,
		`[{"ports": [{"port": 7233}]}]`:    {"pod 7233/TCP"},
		`[{"ports": [{"port": "https"}]}]`: {},
		`[{"ports": [{"port": 80}, {"port": 443}, {"port": 53, "protocol": "TCP"}]}]`: {"169.254.169.254 53/TCP", "node 443/TCP", "pod 80/TCP", "10.0.0.1 80/TCP", "2001:db8::1 80/TCP"},
		`[{"ports": [{"port": 70, "endPort": 7000}]}]`:                                {"node 443/TCP", "node 6443/TCP", "pod 80/TCP", "10.0.0.1 80/TCP", "2001:db8::1 80/TCP"},
		`[{"to": [{"ipBlock": {"cidr": "0.0.0.0/0", "except": ["10.0.0.0/8"]}}]}]`: {
			"169.254.20.10 53/UDP", "169.254.169.254 53/UDP", "169.254.169.254 53/TCP", "168.63.129.16 53/UDP", "203.0.113.1 22/TCP",
		},
	} {
		manifests := render(t, trial, "--set-json=networkPolicy.workerEgress="+rules, "--set=pools.node.namespaces={a},pools.node.cloudMetadataNamespaces={*}")
		assert.Equal(t, want, reached(t, manifests, "holdfast-worker", slices.Concat(metadata, essential)), rules)
		assert.Equal(t, metadata, reached(t, manifests, "holdfast-worker-node", metadata), rules)
	}
}

func TestRunsPodsAreDeniedTheMetadataWhereTheClusterCanDeny(t *testing.T) {
	for kind, group := range map[string]string{"CiliumClusterwideNetworkPolicy": "cilium.io/v2", "ClusterNetworkPolicy": "policy.networking.k8s.io/v1alpha2"} {
		policies := objects[map[string]any](t, render(t, trial, "--api-versions=cilium.io/v2/CiliumNodeConfig,"+group+"/"+kind), kind)
		require.Len(t, policies, 1, kind)
		for _, policy := range policies {
			text, err := yaml.Marshal(policy)
			require.NoError(t, err)
			for _, part := range []string{"169.254.169.254/32", "fd00:ec2::254/128", "holdfast.dev/cloud-metadata: closed", "holdfast.dev/runner-of: holdfast-system"} {
				assert.Contains(t, string(text), part, kind)
			}
		}
	}
	assert.NotContains(t, render(t, trial, "--api-versions=cilium.io/v2/CiliumClusterwideNetworkPolicy"), "egressDeny", "an old Cilium would deny everything")
	// A NetworkPolicy only ever allows, so one in a tenant's namespace would undo the tenant's own.
	for name, policy := range objects[networkingv1.NetworkPolicy](t, render(t, trial, "--set=watchNamespaces={a}"), "NetworkPolicy") {
		assert.Equal(t, "holdfast-system", policy.Namespace, name)
	}
}
