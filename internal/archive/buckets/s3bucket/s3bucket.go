// Package s3bucket opens an archive in S3, or in a store that speaks its API. It is apart from package buckets so that
// tests can import it without the other clouds' SDKs.
package s3bucket

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"holdfast.dev/holdfast/internal/archive/address"
)

// The files of credentials.
const (
	keyID        = "AWS_ACCESS_KEY_ID"
	secretKey    = "AWS_SECRET_ACCESS_KEY"
	sessionToken = "AWS_SESSION_TOKEN"
	role         = "AWS_ROLE_ARN"
)

// Open makes no request.
func Open(ctx context.Context, a address.Address) (*blob.Bucket, error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(cmp.Or(a.Region, "us-east-1")), config.WithRetryer(retryOnce))
	if err != nil {
		return nil, err
	}
	if a.Credentials != "" {
		if cfg.Credentials, err = ownCredentials(a.Credentials, cfg); err != nil {
			return nil, err
		}
	}
	if a.Endpoint != "" { // Many other stores refuse the checksums that the SDK adds by default.
		cfg.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		cfg.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle, o.DisableLogOutputChecksumValidationSkipped = a.PathStyle, true
		if a.Endpoint != "" {
			o.BaseEndpoint = &a.Endpoint
		}
	})
	options := &s3blob.Options{RequestChecksumCalculation: cfg.RequestChecksumCalculation}
	if a.KMSKey != "" {
		options.EncryptionType, options.KMSEncryptionID = types.ServerSideEncryptionAwsKms, a.KMSKey
	}
	return s3blob.OpenBucket(ctx, client, a.Bucket, options)
}

// retryOnce leaves longer outages to the callers, who back off by themselves.
func retryOnce() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts, o.RateLimiter = 2, ratelimit.None })
}

func ownCredentials(folder address.Credentials, cfg aws.Config) (aws.CredentialsProvider, error) {
	files, err := folder.Read(keyID, secretKey, sessionToken, role)
	switch {
	case err != nil:
		return nil, err
	case files[keyID] != "" && files[secretKey] != "":
		return credentials.NewStaticCredentialsProvider(files[keyID], files[secretKey], files[sessionToken]), nil
	case files[role] != "":
		token := stscreds.IdentityTokenFile(folder.Path(address.TokenFile))
		return aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(sts.NewFromConfig(cfg), files[role], token)), nil
	}
	return nil, folder.Lacks(keyID + " and " + secretKey + ", or " + role + " and " + address.TokenFile)
}
