package android.content;

import android.os.Parcelable;
import java.util.HashSet;
import java.util.Set;

public class Intent implements Parcelable {
    public static final String ACTION_MAIN = "android.intent.action.MAIN";
    public static final String CATEGORY_LAUNCHER = "android.intent.category.LAUNCHER";
    public static final String CATEGORY_LEANBACK_LAUNCHER =
            "android.intent.category.LEANBACK_LAUNCHER";

    private final String action;
    private final Set<String> categories = new HashSet<>();

    public Intent(String action) {
        this.action = action;
    }

    public Intent addCategory(String category) {
        categories.add(category);
        return this;
    }

    public String getAction() {
        return action;
    }

    public Set<String> getCategories() {
        return categories.isEmpty() ? null : categories;
    }
}
