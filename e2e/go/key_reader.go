package main

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"

	"github.com/apache/pulsar-client-go/pulsar/crypto"
)

// Gives Pulsar's client the halves of one key, under any name.
type keyReader struct{ key *rsa.PrivateKey }

func (k keyReader) PublicKey(name string, metadata map[string]string) (*crypto.EncryptionKeyInfo, error) {
	block := &pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(k.key.Public()))}
	return crypto.NewEncryptionKeyInfo(name, pem.EncodeToMemory(block), metadata), nil
}

func (k keyReader) PrivateKey(name string, metadata map[string]string) (*crypto.EncryptionKeyInfo, error) {
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(k.key)}
	return crypto.NewEncryptionKeyInfo(name, pem.EncodeToMemory(block), metadata), nil
}
