package download

import "context"

// Size returns the length of a file without reading it, or -1 if the server does not say.
func (c *Client) Size(ctx context.Context, address string) (size int64, err error) {
	err = c.net.Read(ctx, func(ctx context.Context) error {
		reply, err := c.get(ctx, address, 0)
		if err != nil {
			return err
		}
		size = reply.ContentLength
		return reply.Body.Close()
	})
	return size, describe(address, err)
}
