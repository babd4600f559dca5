package address

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for text, expected := range map[string]Address{
		"":                                     {},
		"file:///var/my%20archive/":            {Scheme: Folder, Bucket: "/var/my archive"},
		"gs://runs":                            {Scheme: GCS, Bucket: "runs"},
		"azblob://runs/a/?storage_account=acc": {Scheme: Azure, Bucket: "runs", Prefix: "a/", Account: "acc"},
		"s3://runs/a/b?region=r&kmskeyid=k":    {Scheme: S3, Bucket: "runs", Prefix: "a/b/", Region: "r", KMSKey: "k"},
		"s3://runs?endpoint=http://store:9000&use_path_style=true": {Scheme: S3, Bucket: "runs", Endpoint: "http://store:9000", PathStyle: true},
	} {
		parsed, err := Flags{URL: text}.Parse()
		require.NoError(t, err, text)
		assert.Equal(t, expected, parsed, text)
	}
}

func TestAMistakeIsNamedAndNoValueRepeated(t *testing.T) {
	for text, says := range map[string]string{
		"s3://key:hunter2@runs?region=r":             "has a login",
		"s3://key:hunter2/x@runs?region=r":           "not a URL",
		"s3://key:1/hunter2@runs?region=r":           "host must be the bucket's name",
		"hunter2":                                    "must begin with",
		"s3:hunter2":                                 "not a URL",
		"s3://runs?region=%hunter2":                  "malformed",
		"s3://runs?region=r&secret=hunter2":          `parameter "secret"`,
		"azblob://c?storage_account=a&sig=hunter2":   `parameter "sig"`,
		"s3://runs?region=r&prefix=a/":               "a prefix is the URL's path",
		"s3://runs?endpoint=https://u:hunter2@store": "no login",
		"s3://runs?endpoint=store:9000":              "endpoint must be like",
		"s3://runs?region=r&use_path_style=hunter2":  "true or false",
		"s3://runs/../other?region=r":                "each part",
		"s3://runs":                                  "region",
		"azblob://runs":                              "storage account",
		"file://relative/folder":                     "three slashes",
		"file:///":                                   "three slashes",
	} {
		_, err := Flags{URL: text}.Parse()
		require.ErrorContains(t, err, says, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
