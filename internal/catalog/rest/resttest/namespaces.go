package resttest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
)

func (s *Server) loadNamespace(w http.ResponseWriter, r *http.Request) error {
	namespace := s.named(r).namespace
	if err := s.needNamespace(namespace); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(namespaceBody{strings.Split(namespace, separator), s.namespaces[namespace]})
}

func (s *Server) createNamespace(w http.ResponseWriter, r *http.Request) error {
	var body namespaceBody
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return err
	}
	name := s.resolve(identifier{Namespace: body.Namespace}.key())
	if err := s.rules.admitName(name); err != nil {
		return err
	}
	if err := s.needNamespace(parentOf(name.namespace)); err != nil && len(body.Namespace) > 1 {
		return err
	}
	if s.namespaces[name.namespace] != nil {
		return errExists
	}
	location, err := s.rules.placeNamespace(name.namespace, body.Properties["location"])
	if err != nil {
		return err
	}
	properties := map[string]string{}
	maps.Copy(properties, body.Properties)
	if location != "" {
		properties["location"] = location
	}
	s.namespaces[name.namespace] = properties
	return json.NewEncoder(w).Encode(namespaceBody{body.Namespace, properties})
}

func (s *Server) dropNamespace(w http.ResponseWriter, r *http.Request) error {
	namespace := s.named(r).namespace
	if err := s.needNamespace(namespace); err != nil {
		return err
	}
	notEmpty := failure{http.StatusConflict, "NamespaceNotEmptyException", "the namespace is not empty"}
	for name := range s.entries {
		if name.namespace == namespace {
			return notEmpty
		}
	}
	for other := range s.namespaces {
		if parentOf(other) == namespace {
			return notEmpty
		}
	}
	delete(s.namespaces, namespace)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) listNamespaces(w http.ResponseWriter, r *http.Request) error {
	var children [][]string
	for _, namespace := range slices.Sorted(maps.Keys(s.namespaces)) {
		if parentOf(namespace) == r.FormValue("parent") {
			children = append(children, strings.Split(namespace, separator))
		}
	}
	return sendPage(w, r, s.options.PageSize, "namespaces", children)
}

// updateProperties is the specification's operation of that name.
func (s *Server) updateProperties(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Updates  map[string]string
		Removals []string
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return err
	}
	namespace := s.named(r).namespace
	if err := s.needNamespace(namespace); err != nil {
		return err
	}
	properties, removed := maps.Clone(s.namespaces[namespace]), []string{}
	for _, key := range body.Removals {
		if _, both := body.Updates[key]; both {
			return failure{http.StatusUnprocessableEntity, "UnprocessableEntityException", "a key is in both removals and updates"}
		}
		if _, held := properties[key]; held {
			removed = append(removed, key)
		}
		delete(properties, key)
	}
	maps.Copy(properties, body.Updates)
	s.namespaces[namespace] = properties
	updated := slices.AppendSeq([]string{}, maps.Keys(body.Updates))
	return json.NewEncoder(w).Encode(map[string][]string{"updated": updated, "removed": removed})
}
