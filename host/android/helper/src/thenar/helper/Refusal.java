package thenar.helper;

import org.json.JSONException;
import org.json.JSONObject;

/** Why a request was not carried out. Its message never has text from the screen or the caller. */
final class Refusal extends Exception {
    private static final long serialVersionUID = 1;

    private final String code;

    Refusal(String code, String message) {
        super(message);
        this.code = code;
    }

    static Refusal of(Throwable error) {
        if (error instanceof Refusal) {
            return (Refusal) error;
        }
        if (error instanceof JSONException) {
            return new Refusal("bad_request", "the request lacks a field, or is not JSON");
        }
        if (String.valueOf(error.getMessage()).contains("already registered")) {
            return new Refusal("conflict", "another program holds the UiAutomation connection");
        }
        return new Refusal("failed", describe(error));
    }

    /** The error's class and place. Its message is left out, since that may quote typed text. */
    static String describe(Throwable error) {
        StackTraceElement[] trace = error.getStackTrace();
        return error.getClass().getName() + (trace.length == 0 ? "" : " at " + trace[0]);
    }

    JSONObject toJson() throws JSONException {
        return new JSONObject().put("code", code).put("message", getMessage());
    }
}
