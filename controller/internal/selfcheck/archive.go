package selfcheck

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/diagnosis"
)

const (
	archivePatience = 5 * time.Second
	// lateAfter is far longer than an entry stays in the outbox of an archive that works.
	lateAfter = 2 * time.Minute
)

// checkArchive also reads the outbox, since only the leader writes to the bucket, and any replica may be asked.
func (c *Checker) checkArchive(ctx context.Context) diagnosis.Archive {
	if c.Archive == nil {
		return diagnosis.Archive{}
	}
	ctx, cancel := context.WithTimeout(ctx, archivePatience)
	defer cancel()
	found := diagnosis.Archive{ArchiveUse: c.Archive.Use()}
	entries := kube.SecretMetadataList()
	if c.Cluster.List(ctx, entries, client.InNamespace(c.Settings.Namespace), client.HasLabels{archive.OutboxLabel}) == nil {
		for _, entry := range entries.Items {
			if time.Since(entry.CreationTimestamp.Time) > lateAfter {
				found.Late++
			}
		}
	}
	if err := c.Archive.Probe(ctx); err != nil {
		found.ReadFailure = contract.Clip(err.Error(), 600)
	}
	return found
}
