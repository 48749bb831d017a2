package cluster

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/lab/tap"
)

const (
	applyPatch = "application/apply-patch+yaml"
	mergePatch = "application/merge-patch+json"
)

// request is a call on an object or a collection.
type request struct {
	*http.Request
	ref         Ref
	subresource string
	body        Object
	apply       bool
}

func (o *Objects) readRequest(r *http.Request) (q request, refusal tap.Reply, ok bool) {
	kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	q = request{Request: r, apply: kind == applyPatch}
	q.ref, q.subresource, ok = o.parsePath(r.URL.Path)
	switch {
	case !ok:
		return q, refuse(http.StatusNotFound, "NotFound", "the server could not find the requested resource"), false
	case r.URL.Query().Has("watch"):
		return q, refuse(http.StatusMethodNotAllowed, "MethodNotAllowed", "the demo's cluster does not simulate watches"), false
	case r.Method == http.MethodGet || r.Method == http.MethodDelete:
		return q, tap.Reply{}, true
	case r.Method == http.MethodPatch && !q.apply && kind != mergePatch:
		return q, refuse(http.StatusUnsupportedMediaType, "UnsupportedMediaType", "accepted media types include: %s, %s", mergePatch, applyPatch), false
	case q.apply && r.URL.Query().Get("fieldManager") == "":
		return q, refuse(http.StatusUnprocessableEntity, "Invalid", "fieldManager: Required value: is required for apply patch"), false
	}
	data, err := io.ReadAll(r.Body)
	if err == nil && q.apply && !json.Valid(data) {
		if err = yaml.Unmarshal(data, &q.body); err == nil {
			data, err = json.Marshal(q.body)
		}
	}
	if q.body = nil; err != nil || json.Unmarshal(data, &q.body) != nil || q.body == nil {
		return q, refuse(http.StatusBadRequest, "BadRequest", "the request's body is not an object"), false
	}
	if r.Method == http.MethodPost {
		q.ref.Name = Text(q.body, "metadata", "name")
	}
	whole := r.Method != http.MethodPatch || q.apply
	if whole && (q.body["kind"] != o.kind(q.ref.Resource).name || q.body["apiVersion"] != o.apiVersion(q.ref.Resource)) ||
		q.ref.Name == "" || cmp.Or(Text(q.body, "metadata", "name"), q.ref.Name) != q.ref.Name {
		return q, refuse(http.StatusBadRequest, "BadRequest", "the object's kind, version or name does not match the URL"), false
	}
	return q, tap.Reply{}, true
}

func (q request) handle(c *controlPlane) tap.Reply {
	o := c.Objects
	if q.Method != http.MethodGet {
		if failure := c.webhookFailure(q.ref.Resource); failure != "" {
			reply := refuse(http.StatusInternalServerError, "InternalError", "%s", failure)
			reply.NoChange = true
			return reply
		}
	}
	if q.URL.Query().Has("dryRun") {
		o = &Objects{Revision: o.Revision, Items: maps.Clone(o.Items)}
	}
	old, version := o.Get(q.ref), Text(q.body, "metadata", "resourceVersion")
	creates := q.Method == http.MethodPost || q.apply && q.subresource == ""
	switch {
	case q.Method == http.MethodGet && q.ref.Name == "":
		items := o.List(q.ref)
		if q.ref.Resource == packageManifests {
			items = c.packages()
		}
		return tap.JSON(http.StatusOK, Object{
			"kind": o.kind(q.ref.Resource).name + "List", "apiVersion": o.apiVersion(q.ref.Resource),
			"metadata": Object{"resourceVersion": strconv.Itoa(o.Revision)},
			"items":    slices.DeleteFunc(items, func(item Object) bool { return !q.selects(item) }),
		})
	case old == nil && !creates:
		return refuse(http.StatusNotFound, "NotFound", "%s %q not found", q.ref.Resource, q.ref.Name)
	case q.Method == http.MethodGet:
		return tap.JSON(http.StatusOK, old)
	case q.Method == http.MethodDelete:
		o.Delete(q.ref)
		return tap.JSON(http.StatusOK, old)
	case old != nil && q.Method == http.MethodPost:
		return refuse(http.StatusConflict, "AlreadyExists", "%s %q already exists", q.ref.Resource, q.ref.Name)
	case q.ref.Namespace != "" && o.Get(Ref{Resource: namespaces, Name: q.ref.Namespace}) == nil:
		return refuse(http.StatusNotFound, "NotFound", "namespaces %q not found", q.ref.Namespace)
	case old == nil:
		return tap.JSON(http.StatusCreated, o.Put(q.ref, q.result(nil)))
	case version != "" && version != Text(old, "metadata", "resourceVersion"):
		return refuse(http.StatusConflict, "Conflict", "Operation cannot be fulfilled on %s %q: the object has been modified; "+
			"please apply your changes to the latest version and try again", q.ref.Resource, q.ref.Name)
	}
	revision := o.Revision
	reply := tap.JSON(http.StatusOK, o.Put(q.ref, q.result(old)))
	reply.NoChange = o.Revision == revision // nothing changed, so it was no write
	return reply
}

// result returns the object as the request leaves it. An apply merges: the lab
// tracks no field owners, so it never drops a field that the client left out.
func (q request) result(old Object) Object {
	object := q.body
	if q.Method == http.MethodPatch {
		object = Merge(old, q.body)
	}
	// The status changes only through a subresource, and nothing else does there.
	status := old["status"]
	if q.subresource != "" {
		object, status = old, object["status"]
	}
	data := Object{}
	plain, _ := object["stringData"].(Object)
	for key := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(Text(plain, key)))
	}
	if object = Merge(object, Object{"status": nil, "stringData": nil}); len(data) > 0 {
		object = Merge(object, Object{"data": data})
	}
	return Merge(object, Object{"status": status})
}

// selects applies the equality terms of the label and field selectors.
func (q request) selects(item Object) bool {
	for _, selector := range []string{"labelSelector", "fieldSelector"} {
		for _, term := range strings.FieldsFunc(q.URL.Query().Get(selector), func(r rune) bool { return r == ',' }) {
			key, want, compares := strings.Cut(strings.Replace(term, "==", "=", 1), "=")
			path := []string{"metadata", "labels", key}
			if selector == "fieldSelector" {
				path = strings.Split(key, ".")
			}
			if value := Field(item, path...); value == nil || compares && value != want {
				return false
			}
		}
	}
	return true
}
