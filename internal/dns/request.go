package dns

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
)

// NewRequest makes a request to a provider's API. A body that is not nil is sent as JSON.
func NewRequest(ctx context.Context, method, url string, body any) (*http.Request, error) {
	if body == nil { // OPNsense refuses the content type without a body, on a GET too
		return http.NewRequestWithContext(ctx, method, url, nil)
	}
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(data))
	if err == nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return request, err
}
