package buckets

import (
	"cmp"
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"

	"holdfast.dev/holdfast/internal/archive/address"
)

// The files of credentials.
const (
	azureKey    = "AZURE_STORAGE_KEY"
	azureSAS    = "AZURE_STORAGE_SAS_TOKEN"
	azureClient = "AZURE_CLIENT_ID"
	azureTenant = "AZURE_TENANT_ID"
)

func openAzure(ctx context.Context, a address.Address) (*blob.Bucket, error) {
	client, err := azureContainer(a)
	if err != nil {
		return nil, err
	}
	return azureblob.OpenBucket(ctx, client, nil)
}

func azureContainer(a address.Address) (*container.Client, error) {
	url := cmp.Or(strings.TrimSuffix(a.Endpoint, "/"), "https://"+a.Account+".blob.core.windows.net") + "/" + a.Bucket
	if a.Credentials == "" {
		identity, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return nil, err
		}
		return container.NewClient(url, identity, nil)
	}

	files, err := a.Credentials.Read(azureKey, azureSAS, azureClient, azureTenant)
	switch {
	case err != nil:
		return nil, err
	case files[azureSAS] != "":
		return container.NewClientWithNoCredential(url+"?"+strings.TrimPrefix(files[azureSAS], "?"), nil)
	case files[azureKey] != "":
		key, err := container.NewSharedKeyCredential(a.Account, files[azureKey])
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(url, key, nil)
	case files[azureClient] != "" && files[azureTenant] != "":
		identity, err := azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientID: files[azureClient], TenantID: files[azureTenant], TokenFilePath: a.Credentials.Path(address.TokenFile),
		})
		if err != nil {
			return nil, err
		}
		return container.NewClient(url, identity, nil)
	}
	return nil, a.Credentials.Lacks(azureSAS + ", or " + azureKey + ", or " + azureClient + ", " + azureTenant + " and " + address.TokenFile)
}
