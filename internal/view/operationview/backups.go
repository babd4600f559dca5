package operationview

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/statecopy"
	"holdfast.dev/holdfast/internal/view"
)

// NoSuchBackup says that a backup of a state is gone, or is not whole.
const NoSuchBackup view.Code = "NoSuchBackup"

// BackupStore is where the backups are: in the operator's namespace, which is looked for if it is not given. No other is
// searched, since a tenant could forge a backup in their own.
func BackupStore(ctx context.Context, r *view.Reader, secrets client.Client, operatorNamespace string) statecopy.Store {
	return statecopy.Store{Client: secrets, Namespace: r.OperatorNamespace(ctx, operatorNamespace)}
}

// Backups lists the backups of states, the newest first, and never returns nil for none. An empty namespace stands for
// the objects of all.
func Backups(ctx context.Context, store statecopy.Store, namespace string) ([]statecopy.Backup, error) {
	var selector client.ListOption = client.HasLabels{statecopy.BackupLabel}
	if namespace != "" {
		selector = client.MatchingLabels{statecopy.BackupLabel: namespace}
	}
	var secrets metav1.PartialObjectMetadataList
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := store.Client.List(ctx, &secrets, client.InNamespace(store.Namespace), selector); err != nil {
		return nil, fmt.Errorf("backups are Secrets in the operator's namespace: %w", err)
	}
	return view.PlainCopy(append([]statecopy.Backup{}, statecopy.Backups(secrets.Items)...))
}

// BackedUpState reads a backup's state, for statecopy.Unpack. It contains secrets, and is returned exactly as it is stored.
func BackedUpState(ctx context.Context, store statecopy.Store, name string) ([]byte, error) {
	state, err := store.GetBackup(ctx, name)
	if err == nil && state == nil {
		return nil, view.Errorf(NoSuchBackup, view.Action{}, "the namespace %s has no whole backup %q", store.Namespace, name)
	}
	return state, err
}
