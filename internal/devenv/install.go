package devenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"holdfast.dev/holdfast/deploy"
)

const namespaceManifest = `{apiVersion: v1, kind: Namespace, metadata: {name: ` + Namespace + `}}`

// accountManifest takes a name, and binds that service account to the roles of the same name.
const accountManifest = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s, namespace: ` + Namespace + `}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: ` + Namespace + `}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s, namespace: ` + Namespace + `}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: ` + Namespace + `}]
`

// install applies the shipped CRDs and roles, and writes a kubeconfig for each account.
func (e *Environment) install(ctx context.Context) error {
	client, err := dynamic.NewForConfig(e.Config)
	if err != nil {
		return fmt.Errorf("configure a Kubernetes client: %w", err)
	}
	accounts := []string{ControllerAccount, WorkerAccount}
	manifests := slices.Concat(deploy.CRDs(), [][]byte{[]byte(namespaceManifest)}, deploy.Roles(), deploy.PeopleRoles())
	for _, account := range accounts {
		manifests = append(manifests, fmt.Appendf(nil, accountManifest, account))
	}
	objects, err := decodeObjects(manifests)
	if err != nil {
		return err
	}

	for _, obj := range objects {
		options := metav1.ApplyOptions{FieldManager: "holdfast-dev", Force: true}
		if _, err := resourceOf(client, obj).Apply(ctx, obj.GetName(), obj, options); err != nil {
			return fmt.Errorf("apply %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	for _, account := range accounts {
		token, err := mintToken(ctx, client, account)
		if err != nil {
			return fmt.Errorf("request a token for %s: %w", account, err)
		}
		if err := e.writeKubeconfig(account, token); err != nil {
			return err
		}
	}
	for _, obj := range objects {
		if obj.GetKind() != "CustomResourceDefinition" {
			continue
		}
		if err := waitEstablished(ctx, client, obj); err != nil {
			return fmt.Errorf("wait for the CRD %s: %w", obj.GetName(), err)
		}
	}
	return nil
}

func decodeObjects(manifests [][]byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(bytes.Join(manifests, []byte("\n---\n"))))
	for {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(&obj.Object)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("decode a manifest: %w", err)
		}
		if len(obj.Object) > 0 {
			objects = append(objects, obj)
		}
	}
}

// resourceOf needs no discovery, as every kind installed here has a regular plural.
func resourceOf(client dynamic.Interface, obj *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(obj.GroupVersionKind())
	return client.Resource(resource).Namespace(obj.GetNamespace())
}

func mintToken(ctx context.Context, client dynamic.Interface, account string) (string, error) {
	request := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "authentication.k8s.io/v1",
		"kind":       "TokenRequest",
		"metadata":   map[string]any{"name": account},
		"spec":       map[string]any{"expirationSeconds": int64(credentialLifetime.Seconds())},
	}}
	accounts := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "serviceaccounts"})
	response, err := accounts.Namespace(Namespace).Create(ctx, request, metav1.CreateOptions{}, "token")
	if err != nil {
		return "", err
	}
	token, _, err := unstructured.NestedString(response.Object, "status", "token")
	return token, err
}

func waitEstablished(ctx context.Context, client dynamic.Interface, crd *unstructured.Unstructured) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		live, err := resourceOf(client, crd).Get(ctx, crd.GetName(), metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions") // Null at first.
		for _, condition := range conditions {
			if c, ok := condition.(map[string]any); ok && c["type"] == "Established" && c["status"] == "True" {
				return true, nil
			}
		}
		return false, fmt.Errorf("not established: %v", conditions)
	})
}
