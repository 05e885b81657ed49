/**
 * The part of Android's org.json that the helper may call. These declarations are only compiled
 * against. Tests run on JSON-java, which has all of them, but also has overloads that Android lacks
 * and does not make its exception a checked one.
 */
package org.json;
