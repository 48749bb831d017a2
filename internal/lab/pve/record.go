package pve

import (
	"encoding/json"
	"net/http"

	"snowiz/internal/lab/tap"
)

// Write is a line of the file that SNOWIZ_LAB_PROXMOX_WRITES names.
type Write struct {
	Method string            `json:"method"`
	Path   string            `json:"path"`
	Params map[string]string `json:"params"` // from the query and the body
}

// recordWrite lists a request that asks for a change, whether or not it will succeed.
func (s *Server) recordWrite(r *http.Request, path string, params map[string]string) error {
	if s.settings.WritesFile == "" || !s.Writes(r) {
		return nil
	}
	line, err := json.Marshal(Write{r.Method, path, params})
	if err != nil {
		return err
	}
	return tap.AppendLine(s.settings.WritesFile, string(line))
}
