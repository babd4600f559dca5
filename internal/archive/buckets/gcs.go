package buckets

import (
	"context"
	"encoding/json"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"

	"holdfast.dev/holdfast/internal/archive/address"
)

const (
	gcsCredentials = "credentials.json"
	gcsScope       = "https://www.googleapis.com/auth/cloud-platform"
)

func openGCS(ctx context.Context, a address.Address) (*blob.Bucket, error) {
	credentials, err := googleCredentials(ctx, a.Credentials)
	if err != nil {
		return nil, err
	}
	client, err := gcp.NewHTTPClient(gcp.DefaultTransport(), credentials.TokenSource)
	if err != nil {
		return nil, err
	}
	// The client signs the requests. Without this option, the SDK would look for more credentials, at the metadata service too.
	options := &gcsblob.Options{ClientOptions: []option.ClientOption{option.WithoutAuthentication()}}
	if a.Endpoint != "" {
		options.ClientOptions = append(options.ClientOptions, option.WithEndpoint(strings.TrimSuffix(a.Endpoint, "/")+"/storage/v1/"))
	}
	return gcsblob.OpenBucket(ctx, client, a.Bucket, options)
}

func googleCredentials(ctx context.Context, folder address.Credentials) (*google.Credentials, error) {
	if folder == "" {
		return google.FindDefaultCredentials(ctx, gcsScope)
	}
	files, err := folder.Read(gcsCredentials)
	if err != nil {
		return nil, err
	}
	text := []byte(files[gcsCredentials])
	var file struct {
		Type google.CredentialsType `json:"type"`
	}
	if json.Unmarshal(text, &file) != nil || file.Type != google.ServiceAccount && file.Type != google.ExternalAccount {
		return nil, folder.Lacks(gcsCredentials + ", of the type service_account or external_account")
	}
	return google.CredentialsFromJSONWithType(ctx, text, file.Type, gcsScope)
}
