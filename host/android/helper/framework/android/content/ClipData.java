package android.content;

import android.os.Parcelable;
import java.util.ArrayList;
import java.util.List;

public class ClipData implements Parcelable {
    public static class Item {
        private final CharSequence text;

        public Item(CharSequence text) {
            this.text = text;
        }

        public CharSequence getText() {
            return text;
        }
    }

    private final List<Item> items = new ArrayList<>();
    private final ClipDescription description = new ClipDescription();

    private ClipData() {}

    public static ClipData newPlainText(CharSequence label, CharSequence text) {
        ClipData clip = new ClipData();
        clip.items.add(new Item(text));
        return clip;
    }

    public ClipDescription getDescription() {
        return description;
    }

    public Item getItemAt(int index) {
        return items.get(index);
    }
}
